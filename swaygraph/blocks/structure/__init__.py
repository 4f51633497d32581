"""What has mass: point masses, and linear structures given by their matrices."""
