"""Color quantization of an image by k-means."""
