from tests.operator_api.web.conftest import visitor

__all__ = ["visitor"]
