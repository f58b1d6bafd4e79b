"""A synchronous node for `two-chain` and `timeouts` under the `hardened` rules. It knows nothing of the adapter."""
