"""The engines that run a checkpoint."""
