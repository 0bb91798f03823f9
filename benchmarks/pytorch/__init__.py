"""The parts of networks.py that need PyTorch."""
