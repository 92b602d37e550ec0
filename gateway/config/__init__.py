from gateway.config.load import Installed, load_config
from gateway.config.settings import AgentSettings, Config

__all__ = ["AgentSettings", "Config", "Installed", "load_config"]
