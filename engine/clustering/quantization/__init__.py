"""Color quantization of images by k-means."""
