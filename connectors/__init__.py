"""Channels through which people are reached. Each is a folder and a `sayso.connectors` entry point."""

from importlib.metadata import entry_points

from gateway.delivery.contract import Channel


def installed_channels() -> dict[str, Channel]:
    return {entry.name: entry.load() for entry in entry_points(group="sayso.connectors")}
