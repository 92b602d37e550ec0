from gateway.config.load import load_config
from gateway.config.settings import AgentSettings, Config

__all__ = ["AgentSettings", "Config", "load_config"]
