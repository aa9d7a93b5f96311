"""Vehicles that cross random buildings with glass in them, in closed loop. Needs the extra `simulation`."""
