from tests.mirror import college, files, professional, server

__all__ = ["college", "files", "professional", "server"]
