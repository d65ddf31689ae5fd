"""MyGene.info through its own client, with a deadline, a bounded retry and a dated disk cache."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from ..storage import cache_folder, facts, is_offline
from .deadline import within

DEFAULT_URL = "https://mygene.info/v3"
# The first request is small, so that a dead service is found out quickly.
FIRST_BATCH, FIRST_SECONDS = 25, 4.0
BATCH_SECONDS = 20.0
RETRY_WAITS = (0.25, 0.75)
REST_SECONDS = 300.0  # for which a service that failed is left alone
FRESH = timedelta(days=30)

_NAME_FIELDS = "symbol,name,entrezgene"
_DETAIL_FIELDS = f"{_NAME_FIELDS},summary,pathway,go"
_SCOPES = facts("genes")["mygene_scopes"]
# The client quotes terms without escaping them. Free text is no gene id, and stays here.
# Symbols may be as odd as Su(H), zgc:153921, beta'COP or PIP2;1.
_SENDABLE = re.compile(r"\w[\w.@/():;'+&\[\]-]{0,39}")
_failures: dict[str, tuple[float, str]] = {}

Gene = dict[str, str]


@dataclass(frozen=True)
class Answer:
    genes: list[Gene]
    day: str


class MyGene:
    """Answers from the cache or the service. A failure is never raised: it sets `problem`."""

    def __init__(self, species: str) -> None:
        self.species = species
        self.url = (os.environ.get("GENESEL_MYGENE_URL") or DEFAULT_URL).rstrip("/")
        self.problem = ""

    @property
    def notes(self) -> list[str]:
        return [f"MyGene.info was not available: {self.problem}."] if self.problem else []

    def find(self, terms: Iterable[str], id_type: str) -> dict[str, Answer]:
        """The genes that each id may stand for."""
        scopes = _SCOPES.get(id_type)
        return self._answers(terms, scopes, _NAME_FIELDS, 1000) if scopes else {}

    def details(self, entrez: Iterable[str]) -> dict[str, Answer]:
        """The current symbol, name, summary, pathways and GO terms of each gene."""
        return self._answers(entrez, _SCOPES["entrez"], _DETAIL_FIELDS, 100)

    def _answers(
        self, terms: Iterable[str], scopes: str, fields: str, size: int
    ) -> dict[str, Answer]:
        wanted = [term for term in dict.fromkeys(terms) if _SENDABLE.fullmatch(term)]
        question = json.dumps([self.url, self.species, scopes, fields])
        known = _recall(question, wanted)
        oldest = (date.today() - FRESH).isoformat()
        needed = [term for term in wanted if term not in known or known[term].day < oldest]
        step, seconds = FIRST_BATCH, FIRST_SECONDS
        while needed and self._is_available():
            batch, needed = needed[:step], needed[step:]
            if fetched := self._fetch(batch, scopes, fields, seconds):
                _remember(question, fetched)
                known |= fetched
            step, seconds = size, BATCH_SECONDS
        return known

    def _is_available(self) -> bool:
        until, problem = _failures.get(self.url, (0.0, ""))
        if is_offline():
            self.problem = "GENESEL_OFFLINE is set"
        elif time.monotonic() < until:
            self.problem = problem
        return not self.problem

    def _fetch(
        self, terms: list[str], scopes: str, fields: str, seconds: float
    ) -> dict[str, Answer]:
        import httpx  # with mygene, a fifth of a second that offline work need not spend
        import mygene

        client = mygene.MyGeneInfo()
        client.url, client.delay = self.url, 0

        def ask() -> list[Any]:
            waits = list(RETRY_WAITS)
            with httpx.Client(timeout=seconds) as session:
                client.http_client, client.http_client_setup = session, True
                while True:
                    try:
                        return client.querymany(
                            terms, scopes, fields=fields, species=self.species, verbose=False
                        )
                    except httpx.HTTPStatusError as error:
                        reply = error.response
                        asked = reply.headers.get("Retry-After", "")
                        wait = int(asked) if asked.isdecimal() else 0
                        passing = reply.status_code == 429 or reply.is_server_error
                        if not (passing and waits and wait < seconds):
                            raise
                        time.sleep(max(wait, waits.pop(0)))

        try:
            return _grouped(terms, within(seconds, ask))
        except httpx.HTTPStatusError as error:
            self.problem = f"it replied with HTTP status {error.response.status_code}"
            if error.response.status_code == 400:  # our question is at fault, not the service
                self.problem += f" (is {self.species!r} a species name or taxon id it knows?)"
                return {}
        except (TimeoutError, httpx.TimeoutException):
            self.problem = f"it did not reply within {seconds:g} seconds"
        except (httpx.HTTPError, httpx.InvalidURL, OSError):
            self.problem = "it could not be reached"
        except (ValueError, TypeError, KeyError, AttributeError):
            self.problem = "its reply could not be read"
        _failures[self.url] = time.monotonic() + REST_SECONDS, self.problem
        return {}


def _grouped(terms: list[str], hits: list[Any]) -> dict[str, Answer]:
    """A term may have several hits, so they are joined by its text, never by position.

    A term that the reply lacks gets no answer, so it is asked for again the next time.
    """
    genes: dict[str, list[Gene]] = {}
    for hit in hits:
        found = genes.setdefault(str(hit["query"]), [])
        if not hit.get("notfound"):
            found.append(_gene(hit))
    if genes.keys().isdisjoint(terms):
        raise ValueError("The reply answers none of the terms.")
    return {term: Answer(genes[term], date.today().isoformat()) for term in genes.keys() & terms}


def _each(value: Any) -> list[Any]:
    """A field holds a list only when it has several values."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _gene(hit: dict[str, Any]) -> Gene:
    def text(values: Iterable[Any]) -> str:
        return "; ".join(dict.fromkeys(str(value) for value in values if value))

    def go(branch: str) -> str:
        terms = _each((hit.get("go") or {}).get(branch))
        # A NOT qualifier records that the gene does not do this.
        return text(t.get("term") for t in terms if not str(t.get("qualifier")).startswith("NOT"))

    databases = (hit.get("pathway") or {}).values()
    return {
        "entrez": text(_each(hit.get("entrezgene"))[:1]),
        **{field: text(_each(hit.get(field))) for field in ("symbol", "name", "summary")},
        "pathways": text(path.get("name") for paths in databases for path in _each(paths)),
        "go_process": go("BP"),
        "go_function": go("MF"),
        "go_component": go("CC"),
    }


def _recall(question: str, terms: list[str]) -> dict[str, Answer]:
    """A cache that is absent or damaged only costs time."""
    path = cache_folder() / "mygene.sqlite"
    if terms and path.is_file():
        with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(path)) as cache:
            found = cache.execute(
                "SELECT term, genes, day FROM answers"
                " WHERE question = ? AND term IN (SELECT value FROM json_each(?))",
                (question, json.dumps(terms)),
            )
            return {term: Answer(json.loads(genes), day) for term, genes, day in found}
    return {}


def _remember(question: str, answers: dict[str, Answer]) -> None:
    with suppress(sqlite3.Error, OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache_folder() / "mygene.sqlite")) as cache, cache:
            cache.execute(
                "CREATE TABLE IF NOT EXISTS answers"
                " (question, term, genes, day, PRIMARY KEY (question, term))"
            )
            cache.executemany(
                "REPLACE INTO answers VALUES (?, ?, ?, ?)",
                [(question, term, json.dumps(a.genes), a.day) for term, a in answers.items()],
            )
