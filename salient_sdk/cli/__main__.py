"""`python -m salient_sdk.cli` is the `salient` command."""

from salient_sdk.cli import main

if __name__ == "__main__":
    main()
