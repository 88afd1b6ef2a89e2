"""CGMN in torch."""
