"""The optional language model: any OpenAI-compatible endpoint, off unless the user names one."""

from skillmine.llm.client import Client

__all__ = ["Client"]
