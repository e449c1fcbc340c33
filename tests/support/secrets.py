"""Looking for a value in every byte of a warehouse."""

import zipfile

import duckdb
import zstandard

SECRET = "hunter2"


def holders_of_the_secret(warehouse):
    def content(path):
        if path.suffix == ".parquet":
            return repr(duckdb.read_parquet(str(path)).fetchall()).encode()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return b"".join(zstandard.decompress(archive.read(n)) for n in archive.namelist() if "page" in n)
        return path.read_bytes()

    return [path for path in warehouse.rglob("*") if path.is_file() and SECRET.encode() in content(path)]
