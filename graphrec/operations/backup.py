"""A whole graph in one file, to keep or to move between stores: Parquet tables in a zip archive."""

import io
import json
import os
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa

from graphrec.core.edges import EDGE_TYPES, Edges
from graphrec.core.properties import property_name
from graphrec.core.ratings import Ratings
from graphrec.core.titles import TITLE_RANK
from graphrec.errors import DataError, StoreError
from graphrec.files import replacing
from graphrec.operations.load import load
from graphrec.operations.load_report import LoadReport
from graphrec.store import migrations
from graphrec.store.protocol import DESCRIBED, DESCRIPTIONS, Session
from graphrec.store.records import Header, ModelRecord, next_build

SUFFIX = ".graphrec"


def is_backup(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == SUFFIX


@dataclass(frozen=True)
class Backup:
    header: Header
    ratings: Ratings
    # Oldest first, each with its edges by type.
    models: list[tuple[ModelRecord, dict[str, pd.DataFrame]]]

    @classmethod
    def of(cls, session: Session) -> Self:
        header = session.require_data()
        if session.partly_loaded:
            raise StoreError(
                "A load is running or was cut short. Run graphrec refresh, which waits for it or "
                "undoes it, and export again."
            )
        if header.forgetting:
            raise StoreError(
                "A forget is running or was cut short. Let it end or run it again, and export again."
            )
        ratings, models = _without_log_titles(session.ratings(DESCRIPTIONS)), []
        for record in reversed(session.models()):
            edge_sets = (session.edges(record, EDGE_TYPES[name], ratings) for name in record.edges)
            frames = {edges.type.name: edges.to_frame(ratings) for edges in edge_sets}
            revision = header.revision - session.changes_since(record)
            models.append((replace(record, revision=revision), frames))
        return cls(replace(header, attachment=None), ratings, models)

    def write(self, path: str | os.PathLike[str]) -> None:
        tables = {"ratings": self.ratings.to_frame()}
        tables |= {
            label: self.ratings.catalogues[label].rename_axis("").reset_index()
            for label in DESCRIBED
        }
        if self.ratings.trust is not None:
            tables["trust"] = self.ratings.trust.to_frame()
        if events := self.ratings.events:
            tables["events"] = events.to_frame(self.ratings.users, self.ratings.items)
        if self.ratings.titles is not None:
            tables["titles"] = self.ratings.titles.rename_axis("").reset_index()
        for number, (_, edge_sets) in enumerate(self.models):
            tables |= {f"{number}-{name}": edges for name, edges in edge_sets.items()}
        contents = self.header.to_properties() | {
            "models": [record.to_properties() for record, _ in self.models],
            "slots": json.dumps(self.header.slots),
        }
        with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            archive.writestr("graph.json", json.dumps(contents))
            for name, table in tables.items():
                archive.writestr(f"{name}.parquet", table.to_parquet(index=False))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with zipfile.ZipFile(Path(path).expanduser()) as archive:
                return cls._read(archive)
        except (
            OSError,
            zipfile.BadZipFile,
            KeyError,
            TypeError,
            ValueError,
            pa.ArrowException,
        ) as error:
            raise DataError(
                f"Cannot read {path} as an exported graph: {error}. Export it again."
            ) from error

    @classmethod
    def _read(cls, archive: zipfile.ZipFile) -> Self:
        def table(name: str) -> pd.DataFrame:
            return pd.read_parquet(io.BytesIO(archive.read(f"{name}.parquet")))

        contents = json.loads(archive.read("graph.json"))
        header = Header.from_properties(contents)
        # Property and type names enter Cypher, so none is taken on trust.
        catalogues = {
            label: table(label).set_index("").rename(columns=property_name) for label in DESCRIBED
        }

        def links(name: str) -> Ratings:
            return migrations.current_times(header, Ratings.from_frame(table(name)))

        names = {Path(name).stem for name in archive.namelist()}
        trust = links("trust").among_themselves() if "trust" in names else None
        ratings = links("ratings").described(catalogues, trust)
        if "events" in names:
            ratings = ratings.with_event_rows(table("events"))
        if "titles" in names:
            ratings = replace(ratings, titles=table("titles").set_index("")[["title", TITLE_RANK]])
        records = (migrations.current_model(header, node) for node in contents["models"])
        models = [
            (record, {EDGE_TYPES[name].name: table(f"{number}-{name}") for name in record.edges})
            for number, record in enumerate(records)
        ]
        return cls(header, header.applied_to(ratings), models)

    def restore(self, session: Session) -> LoadReport:
        """Load the ratings, then each model and slot that the graph does not have already."""
        report = load(session, self.ratings)
        header, ratings = session.require_data(), session.ratings({"events"})
        others = max(
            len(ratings) - len(self.ratings), len(ratings.own_events) - len(self.ratings.own_events)
        )
        for record, frames in self.models:
            existing = session.models()
            if any(
                (r.name, r.spec, r.built_at) == (record.name, record.spec, record.built_at)
                for r in existing
            ):
                continue
            missed = self.header.revision - record.revision + others
            build = next_build(existing)
            edge_sets = [
                Edges.from_frame(EDGE_TYPES[name], rows, ratings) for name, rows in frames.items()
            ]
            session.put_model(
                replace(record, revision=header.revision - missed, build=build, place=build),
                edge_sets,
                ratings,
            )
        if self.header.slots.keys() - header.slots.keys():
            session.put_slots(self.header.slots | header.slots)
        stale = tuple(r.name for r in session.models() if r.revision != header.revision)
        return replace(report, stale_models=stale)


def _without_log_titles(ratings: Ratings) -> Ratings:
    """Take the titles that came from logs out of the catalogue, so that they keep their ranks."""
    if ratings.titles is None:
        return ratings
    items = ratings.catalogues["Item"]
    items = items.assign(title=items["title"].mask(items.index.isin(ratings.titles.index)))
    return replace(ratings, catalogues=ratings.catalogues | {"Item": items})
