"""The parts of `Client.map`."""
