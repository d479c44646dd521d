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
from graphrec.errors import DataError
from graphrec.files import replacing
from graphrec.operations.load import LoadReport, load
from graphrec.store.protocol import DESCRIBED, DESCRIPTIONS, Session
from graphrec.store.records import Header, ModelRecord, next_build

SUFFIX = ".graphrec"


def is_backup(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == SUFFIX


@dataclass(frozen=True)
class Backup:
    header: Header
    ratings: Ratings
    models: list[
        tuple[ModelRecord, dict[str, pd.DataFrame]]
    ]  # Oldest first, with each type's edges.

    @classmethod
    def of(cls, session: Session) -> Self:
        header = session.require_data()
        ratings, models = session.ratings(DESCRIPTIONS), []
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
        for number, (_, edge_sets) in enumerate(self.models):
            tables |= {f"{number}-{name}": edges for name, edges in edge_sets.items()}
        contents = self.header.to_properties() | {
            "models": [record.to_properties() for record, _ in self.models]
        }
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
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
        trust = (
            Ratings.from_frame(table("trust")) if "trust.parquet" in archive.namelist() else None
        )
        ratings = Ratings.from_frame(table("ratings")).described(
            catalogues, trust and trust.among_themselves()
        )
        models = [
            (record, {EDGE_TYPES[name].name: table(f"{number}-{name}") for name in record.edges})
            for number, record in enumerate(map(ModelRecord.from_properties, contents["models"]))
        ]
        return cls(header, header.applied_to(ratings), models)

    def restore(self, session: Session) -> LoadReport:
        """Load the ratings, then each model that the graph does not have already."""
        report = load(session, self.ratings)
        header, ratings = session.require_data(), session.ratings()
        for record, frames in self.models:
            existing = session.models()
            if any(
                (r.name, r.spec, r.built_at) == (record.name, record.spec, record.built_at)
                for r in existing
            ):
                continue
            missed = self.header.revision - record.revision + len(ratings) - len(self.ratings)
            build = next_build(existing)
            edge_sets = [
                Edges.from_frame(EDGE_TYPES[name], rows, ratings) for name, rows in frames.items()
            ]
            session.put_model(
                replace(record, revision=header.revision - missed, build=build, place=build),
                edge_sets,
                ratings,
            )
        stale = tuple(r.name for r in session.models() if r.revision != header.revision)
        return replace(report, stale_models=stale)
