"""What a GPU delivers on a language model: memory, speed, layouts and failures. See docs/sizing.md."""
