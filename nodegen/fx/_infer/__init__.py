"""Works out the types of one call with PyTorch's fake tensors."""
