"""The HTTP server of `salient serve`. All of it but `settings` needs the `serve` extra."""
