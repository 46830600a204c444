"""The three published systems: courier, aspie96 and scomodi."""
