"""Which clusters to read, and what each is called."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nodeledger.config import Cluster, Config
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.extract.api.kubeconfig import Files, Kubeconfig, KubeconfigPath, Kubeconfigs, locate


@dataclass(frozen=True)
class Target:
    """A cluster's name, and where its login is found. It holds no credential, so it can be sent to a worker."""

    name: str
    context: str = ""
    files: Files = ()
    in_cluster: bool = False


def resolve_targets(
    config: Config, *, kubeconfig: KubeconfigPath = None, contexts: Iterable[str] = (), all_contexts: bool = False
) -> list[Target]:
    """The clusters asked for; else the config's; else the current context. Never empty.

    A cluster of the config whose context or kubeconfig is gone is still a target, so that it fails alone.
    """
    resolver = _Resolver(config, locate(kubeconfig))
    if kubeconfig:
        resolver.default()
    found = [resolver.named(name) for name in ([contexts] if isinstance(contexts, str) else contexts)]
    if all_contexts:
        found += resolver.matching(["*"])
    elif not found:
        found = resolver.configured() if config.contexts or config.clusters else [resolver.current()]
    if not found:
        raise UsageError(
            "there is no cluster to read: the config's contexts, exclude and enabled settings leave none. "
            "Change them, or name one with --context."
        )
    return list({target.name: target for target in found}.values())


class _Resolver:
    def __init__(self, config: Config, files: Files) -> None:
        self._config, self._files = config, files
        self._kubeconfigs = Kubeconfigs()
        self._declared = {name: self._declare(name, cluster) for name, cluster in config.clusters.items()}
        self._by_context: dict[str, list[Target]] = {}
        for target in self._declared.values():
            self._by_context.setdefault(target.context, []).append(target)

    def default(self) -> Kubeconfig:
        return self._kubeconfigs.read(self._files)

    def current(self) -> Target:
        kubeconfig = self.default()
        if not kubeconfig.current:
            raise UsageError(f"{kubeconfig} has no current context. Use --context NAME or --all-contexts.")
        return self.named(kubeconfig.current)

    def named(self, name: str) -> Target:
        """A context, or a cluster of the config. Asking by name overrides `exclude` and `enabled`."""
        with suppress(NodeledgerError):
            if name in self.default().contexts and (target := self._for_context(name)):
                return target
        if name in self._declared or len(self._by_context.get(name, ())) == 1:
            return self._checked(self._declared.get(name) or self._by_context[name][0])
        known = [*self.default().contexts, *self._declared]
        raise UsageError(f'{self.default()} has no context "{name}". {suggest(name, known)}')

    def matching(self, globs: list[str]) -> list[Target]:
        if not (contexts := self.default().contexts):
            raise NodeledgerError(f"{self.default()}: the kubeconfig has no contexts. Name another with --kubeconfig.")
        found = []
        for context in contexts:
            if _matches(context, globs) and not _matches(context, self._config.exclude):
                if not (target := self._for_context(context)):
                    raise UsageError(
                        f'the context "{context}" and [clusters.{context}] of the config would share a name. '
                        "Give the context a [clusters.NAME] of its own, or add it to exclude."
                    )
                if self._config.clusters.get(target.name, Cluster()).enabled:
                    found.append(target)
        return found

    def configured(self) -> list[Target]:
        found = self.matching(self._config.contexts) if self._config.contexts else []
        for name, cluster in self._config.clusters.items():
            # Beside `contexts`, an entry that only has tags selects nothing.
            selects = cluster.context or cluster.kubeconfig or cluster.in_cluster or not self._config.contexts
            if cluster.enabled and selects:
                found.append(self._declared[name])
        for target in found:
            with suppress(NodeledgerError):
                self._checked(target)
                return found
        return [self._checked(target) for target in found]

    def _declare(self, name: str, cluster: Cluster) -> Target:
        if cluster.in_cluster:
            if cluster.context or cluster.kubeconfig:
                raise UsageError(f"[clusters.{name}] sets in_cluster, so it takes no context or kubeconfig.")
            return Target(name, in_cluster=True)
        files = locate(cluster.kubeconfig) if cluster.kubeconfig else self._files
        context = cluster.context or name
        if cluster.kubeconfig and not cluster.context:
            with suppress(NodeledgerError):
                own = self._kubeconfigs.read(files)
                context = name if name in own.contexts else own.current or name
        return Target(name, context, files)

    def _for_context(self, context: str) -> Target | None:
        """A context of the default kubeconfig, renamed if the config says so. None if its name is another's."""
        home = os.path.realpath(self.default().contexts[context].file)
        renamed = [t for t in self._by_context.get(context, ()) if home in map(os.path.realpath, t.files)]
        if renamed:
            return max(renamed, key=lambda target: self._config.clusters[target.name].enabled)
        found, declared = Target(context, context, self._files), self._declared.get(context)
        if declared and (declared.context != context or self._server(declared) != self._server(found)):
            return None
        return found

    def _server(self, target: Target) -> object:
        """None if the kubeconfig does not say."""
        with suppress(NodeledgerError, KeyError, TypeError):
            kubeconfig = self._kubeconfigs.read(target.files)
            return kubeconfig.clusters[kubeconfig.contexts[target.context].settings["cluster"]].settings["server"]
        return None

    def _checked(self, target: Target) -> Target:
        if not target.in_cluster and target.context not in (own := self._kubeconfigs.read(target.files)).contexts:
            raise UsageError(f"[clusters.{target.name}]: {own.lacks(target.context)}")
        return target


def _matches(context: str, globs: list[str]) -> bool:
    return any(context == glob or fnmatchcase(context, glob) for glob in globs)
