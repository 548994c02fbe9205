"""What makes a result right, tolerable or a fault. The CPU and the GPU share each rule."""
