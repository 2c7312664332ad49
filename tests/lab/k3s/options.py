"""Settings, from weakest to strongest: defaults, environment, config.yaml, config.yaml.d, arguments."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from . import log
from .flags import Flags

DEFAULT_CONFIG = "/etc/rancher/k3s/config.yaml"
TRUE = ("1", "t", "true")
FALSE = ("0", "f", "false")


@dataclass
class Options:
    flags: Flags
    given: dict[str, list[str]] = field(default_factory=dict)
    positional: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, flags: Flags, arguments: list[str]) -> "Options":
        options = cls(flags)
        remaining = iter(arguments)
        spellings: dict[str, str] = {}
        for argument in remaining:
            if not argument.startswith("-"):
                options.positional = [argument, *remaining]
                break
            spelled, equals, value = argument.lstrip("-").partition("=")
            name = flags.aliases.get(spelled, spelled)
            if spellings.setdefault(name, spelled) != spelled:
                raise log.Fatal(f"Cannot use two forms of the same flag: {spelled} {spellings[name]}")
            if name in flags.switches:
                value = value.lower() if equals else "true"
                if value not in TRUE + FALSE:
                    raise log.Fatal(f'invalid boolean value "{value}" for -{spelled}: parse error')
            elif name not in flags.values:
                raise log.Fatal(f"flag provided but not defined: -{spelled}")
            elif not equals:
                if (following := next(remaining, None)) is None:
                    raise log.Fatal(f"flag needs an argument: -{spelled}")
                value = following
            options.given.setdefault(name, []).append(value)
        for name, variable in flags.environment.items():
            if os.environ.get(variable):
                options.given.setdefault(name, [os.environ[variable]])
        return options

    @classmethod
    def load(cls, flags: Flags, arguments: list[str], skip_unknown_keys: bool = False) -> "Options":
        from_files = []
        for key, values in _read_config(Path(cls.parse(flags, arguments).text("config") or DEFAULT_CONFIG)).items():
            if skip_unknown_keys and key not in (*flags.switches, *flags.values, *flags.aliases):
                log.warning(f"Unknown flag --{key} found in config.yaml, skipping")
            else:
                from_files += [f"--{key}={value}" for value in values]
        return cls.parse(flags, from_files + arguments)

    def text(self, name: str) -> str:
        return self.given[name][-1] if name in self.given else self.flags.defaults.get(name, "")

    def enabled(self, name: str) -> bool:
        return self.text(name) in TRUE

    def each(self, name: str) -> list[str]:
        return self.given.get(name, [])

    def split(self, name: str) -> list[str]:
        return [part.strip() for value in self.each(name) for part in value.split(",") if part]

    def secret(self, name: str) -> str:
        """A token, whose file wins over its flag."""
        file = self.text(f"{name}-file")
        return Path(file).read_text().strip() if file else self.text(name)

    def command_line(self, name: str, defaults: dict[str, object]) -> list[str]:
        """A component's arguments: those of a `*-arg` flag replace defaults of the same name."""
        extra = [argument.lstrip("-") for argument in self.each(name)]
        replaced = {argument.partition("=")[0] for argument in extra}
        kept = [f"{key}={_text(value)}" for key, value in defaults.items() if key not in replaced]
        return [f"--{argument}" for argument in kept + extra]

    @property
    def server_dir(self) -> Path:
        return Path(self.text("data-dir"), "server")

    @property
    def agent_dir(self) -> Path:
        return Path(self.text("data-dir"), "agent")


def read_yaml(path: Path) -> dict[str, object]:
    try:
        content = yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}
    except yaml.YAMLError as error:
        raise log.Fatal(f"{path}: {error}") from error
    if not isinstance(content, dict):
        raise log.Fatal(f"{path}: not a mapping")
    return content


def _read_config(main: Path) -> dict[str, list[str]]:
    drop_ins = sorted(path for path in Path(f"{main}.d").glob("*") if path.suffix.lower() in (".yaml", ".yml"))
    optional = drop_ins or str(main) == DEFAULT_CONFIG
    merged: dict[str, list[str]] = {}
    for path in drop_ins if optional and not main.exists() else [main, *drop_ins]:
        for key, value in read_yaml(path).items():
            name = key.removesuffix("+")
            earlier = merged.get(name, []) if key.endswith("+") else []
            merged[name] = earlier + [_text(item) for item in (value if isinstance(value, list) else [value])]
    return merged


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
