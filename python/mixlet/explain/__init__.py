"""What a fitted model can say of itself."""
