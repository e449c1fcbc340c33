"""The settings that a warehouse takes from the config of each load."""

from nodeledger.config import NO_CONFIG, Config, key_lists, rules_for
from nodeledger.flatten.policy import still_redacting
from nodeledger.times import parse_age
from nodeledger.warehouse.manifest import Manifest, Settings
from nodeledger.warehouse.sql_folder import read_folder


def adopt_settings(manifest: Manifest, config: Config) -> None:
    if not manifest.generation:
        manifest.rules, manifest.user_rules = rules_for(config), len(config.rules)
    if config is not NO_CONFIG:
        # A cluster that left the config, as a retired one does, keeps its tags.
        tags = manifest.settings.tags | _tags(manifest, config)
        manifest.settings = Settings(
            duckdb=config.duckdb,
            stale_after_seconds=parse_age(config.stale_after).total_seconds() if config.stale_after else None,
            keys=still_redacting(manifest.settings.keys, key_lists(config)),
            tags={name: given for name, given in tags.items() if given},
            pool_clusters={key: manifest.name_now(name) for key, name in config.pool_clusters.items()},
            bad_conditions={glob: str(status) for glob, status in config.bad_conditions.items()},
            cost_weights=config.cost_weights,
        )


def adopt_views(manifest: Manifest, config: Config) -> list[str]:
    """Returns a warning for each file of `sql_dir` that cannot be read."""
    folder = read_folder(config)
    if config is not NO_CONFIG and not folder.error:
        manifest.views = folder.views
    return folder.problems


def _tags(manifest: Manifest, config: Config) -> dict[str, dict[str, str]]:
    """The config may still have a cluster under an old name. Tags under the name that it has now come first."""
    tags: dict[str, dict[str, str]] = {}
    for name in sorted(config.clusters, key=lambda name: name not in manifest.renames):
        tags.setdefault(manifest.name_now(name), {}).update(config.clusters[name].tags)
    return tags
