"""An asyncio node for signature sessions under the `hardened` rules. It knows nothing of the adapter."""
