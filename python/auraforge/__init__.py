"""Thin glue between auraforge and trainers. Every verdict comes from the program itself."""

from .async_client import AsyncClient, AsyncEpisode
from .client import Client, Episode, Score, ServerError, Step
from .program import ProgramError, find_program, run, serve

__all__ = [
    "AsyncClient",
    "AsyncEpisode",
    "Client",
    "Episode",
    "ProgramError",
    "Score",
    "ServerError",
    "Step",
    "find_program",
    "run",
    "serve",
]
