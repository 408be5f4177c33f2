"""`python -m salient_export.cli`, which is how torchrun starts it."""

from salient_export.cli import main

if __name__ == "__main__":
    main()
