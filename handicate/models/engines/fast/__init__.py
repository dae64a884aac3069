"""Our own forward passes for the Llama family and T5. They give what transformers gives, in less time."""
