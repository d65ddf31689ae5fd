"""MyGene.info through its own client, with a deadline, a bounded retry and a dated disk cache."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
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

_NAMES = "symbol,name,entrezgene"
_SCOPES = facts("genes")["mygene_scopes"]
# The client quotes terms without escaping them. Free text is no gene id, and stays here.
# Symbols may be as odd as Su(H), zgc:153921, beta'COP or PIP2;1.
_SENDABLE = re.compile(r"\w[\w.@/():;'+&\[\]-]{0,39}")
_failures: dict[str, tuple[float, str]] = {}

Gene = dict[str, str]
Answers = dict[str, tuple[list[Gene], str]]  # by term: its genes, and the day of the answer


class MyGene:
    """Answers from the cache or the service. A failure is never raised: it is added to `notes`."""

    def __init__(self, species: str, notes: list[str]) -> None:
        self.species, self.notes = species, notes
        self.url = (os.environ.get("GENESEL_MYGENE_URL") or DEFAULT_URL).rstrip("/")

    def find(self, ids: Collection[tuple[str, str]]) -> dict[tuple[str, str], list[Gene]]:
        """The genes that each id, with its kind, may stand for."""
        found = {}
        for kind, scopes in _SCOPES.items():
            names = [name for name, own in ids if own == kind]
            for name, genes in self._answers(names, scopes, _NAMES, 1000).items():
                found[name, kind] = genes
        return found

    def details(self, entrez: list[str]) -> dict[str, Gene]:
        """The current symbol, name, summary, pathways and GO terms of each gene."""
        answers = self._answers(entrez, _SCOPES["entrez"], f"{_NAMES},summary,pathway,go", 100)
        return {name: genes[0] for name, genes in answers.items() if len(genes) == 1}

    def _answers(self, terms: list[str], scopes: str, fields: str, size: int) -> dict[str, list]:
        if not (wanted := list(filter(_SENDABLE.fullmatch, dict.fromkeys(terms)))):
            return {}
        question = json.dumps([self.url, self.species, scopes, fields])
        known = _cached(question, wanted)
        oldest = str(date.today() - FRESH)
        needed = [term for term in wanted if term not in known or known[term][1] < oldest]
        step, seconds = FIRST_BATCH, FIRST_SECONDS
        try:
            while needed:
                fetched = self._fetch(needed[:step], scopes, fields, seconds)
                answers = {term: (genes, str(date.today())) for term, genes in fetched.items()}
                known |= answers
                _remember(question, answers)
                needed, step, seconds = needed[step:], size, BATCH_SECONDS
        except ConnectionError as problem:
            self.notes.append(f"MyGene.info was not available: {problem}.")
        return {
            term: [gene | {"source": f"MyGene.info, {day}"} for gene in genes]
            for term, (genes, day) in known.items()
        }

    def _fetch(self, terms: list[str], scopes: str, fields: str, seconds: float) -> dict[str, list]:
        """The genes of some terms, or a ConnectionError that says why not."""
        until, problem = _failures.get(self.url, (0.0, ""))
        if is_offline() or time.monotonic() < until:
            raise ConnectionError("GENESEL_OFFLINE is set" if is_offline() else problem)
        import httpx  # with mygene, a fifth of a second that offline work need not spend
        import mygene

        client, options = mygene.MyGeneInfo(), {"fields": fields, "species": self.species}
        client.url, client.delay = self.url, 0

        def ask() -> list[Any]:
            waits = list(RETRY_WAITS)
            with httpx.Client(timeout=seconds) as session:
                client.http_client, client.http_client_setup = session, True
                while True:
                    try:
                        return client.querymany(terms, scopes, verbose=False, **options)
                    except httpx.HTTPStatusError as error:
                        asked = error.response.headers.get("Retry-After", "")
                        wait = int(asked) if asked.isdecimal() else 0
                        passing = error.response.status_code in (429, *range(500, 600))
                        if not (passing and waits and wait < seconds):
                            raise
                        time.sleep(max(wait, waits.pop(0)))

        try:
            return _grouped(terms, within(seconds, ask))
        except httpx.HTTPStatusError as error:
            problem = f"it replied with HTTP status {error.response.status_code}"
            if error.response.status_code == 400:  # our question is at fault, not the service
                doubt = f"is {self.species!r} a species name or taxon id it knows?"
                raise ConnectionError(f"{problem} ({doubt})") from None
        except (TimeoutError, httpx.TimeoutException):
            problem = f"it did not reply within {seconds:g} seconds"
        except (httpx.HTTPError, httpx.InvalidURL, OSError):
            problem = "it could not be reached"
        except (ValueError, TypeError, KeyError, AttributeError):
            problem = "its reply could not be read"
        _failures[self.url] = time.monotonic() + REST_SECONDS, problem
        raise ConnectionError(problem)


def _cached(question: str, terms: list[str]) -> Answers:
    """A cache that is absent or damaged only costs time."""
    path = cache_folder() / "mygene.sqlite"
    if path.is_file():
        with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(path)) as cache:
            found = cache.execute(
                "SELECT term, genes, day FROM answers"
                " WHERE question = ? AND term IN (SELECT value FROM json_each(?))",
                (question, json.dumps(terms)),
            )
            return {term: (json.loads(genes), day) for term, genes, day in found}
    return {}


def _remember(question: str, answers: Answers) -> None:
    """In SQLite, so that runs side by side keep each other's answers."""
    rows = [(question, term, json.dumps(genes), day) for term, (genes, day) in answers.items()]
    with suppress(sqlite3.Error, OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache_folder() / "mygene.sqlite")) as cache, cache:
            cache.execute(
                "CREATE TABLE IF NOT EXISTS answers"
                " (question, term, genes, day, PRIMARY KEY (question, term))"
            )
            cache.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)


def _grouped(terms: list[str], hits: list[Any]) -> dict[str, list[Gene]]:
    """A term may have several hits, so they are joined by its text, never by position.

    A term that the reply lacks gets no answer, so it is asked for again the next time.
    """
    genes: dict[str, list[Gene]] = {}
    for hit in hits:
        genes.setdefault(str(hit["query"]), []).extend([] if hit.get("notfound") else [_gene(hit)])
    if genes.keys().isdisjoint(terms):
        raise ValueError("The reply answers none of the terms.")
    return {term: genes[term] for term in genes.keys() & terms}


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
