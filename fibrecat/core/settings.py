"""Settings: `fibrecat.toml`, overridden by the environment, and then by flags."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    DirectoryPath,
    Field,
    FilePath,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from fibrecat.core.errors import UsageError

FILE_NAME = "fibrecat.toml"
PREFIX = "FIBRECAT_"
# Absolute, because a cluster's workers have other working folders.
File = Annotated[FilePath, AfterValidator(Path.absolute)]
Folder = Annotated[DirectoryPath, AfterValidator(Path.absolute)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _choices_in_any_case(cls, value: object, info: ValidationInfo) -> object:
        is_choice = get_origin(cls.model_fields[str(info.field_name)].annotation) is Literal
        lower = isinstance(value, str) and (is_choice or info.field_name == "release")
        return str(value).lower() if lower else value


class GaiaSettings(Section):
    """Without a `release`, the catalogue keeps the one that it has, at first DR3."""

    release: str | None = Field(default=None, pattern=r"^[a-z][a-z0-9_]{0,30}$")
    url: str = "https://gea.esac.esa.int/tap-server/tap"
    table: str | None = Field(default=None, pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)?$")
    epoch: float | None = Field(default=None, ge=1990, le=2100)
    timeout_s: float = Field(default=120, gt=0)
    attempts: int = Field(default=5, ge=1)
    backoff_s: float = Field(default=2, ge=0)


class HetdexSettings(Section):
    sky: Literal["local", "fullframe"] = "local"
    data_release: str | None = Field(default=None, pattern=r"^(?i:[hp]dr\d(\.\d+)*)$")
    wd_correction: File | None = None
    masks: Folder | None = None
    deblend: bool = True
    reject_cosmic_rays: bool = True
    refine_profile: bool = True


class AnalysisSettings(Section):
    @property
    def needs_coverage(self) -> bool:
        """Whether to load each pixel's coverage, which is a third of a spectrum's bytes."""
        return False


class RvSettings(AnalysisSettings):
    method: Literal["fit", "ccf"] = "fit"
    model: File | None = None

    @property
    def needs_coverage(self) -> bool:
        return self.method == "ccf"


class CandidatesSettings(AnalysisSettings):
    normalisation: Literal["smooth", "boosted_median"] = "smooth"
    max_low_coverage_pixels: int | None = Field(default=None, ge=0)
    perplexity: float = Field(default=20, ge=2, le=100)
    seed: int = Field(default=0, ge=0)
    threshold: float = Field(default=0.65, gt=0, lt=1)

    @property
    def needs_coverage(self) -> bool:
        return self.normalisation == "boosted_median" or self.max_low_coverage_pixels is not None


class UvesSettings(AnalysisSettings):
    recipe: Literal["default", "lumba"] = "default"
    engine: Literal["emulator", "sme"] = "emulator"
    model: File | None = None
    atmospheres: File | None = None
    line_lists: tuple[File, ...] = ()
    nlte: File | None = None
    start: dict[Literal["teff", "logg", "feh", "vsini"], float] = {}


class StarsSettings(AnalysisSettings):
    model: File | None = None


class WorkSettings(Section):
    poll_s: float = Field(default=10, gt=0)
    timeout_s: float = Field(default=300, gt=0)
    reconnect_s: float = Field(default=300, ge=0)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    db: str | None = Field(default=None, repr=False)
    home: Path = user_data_path("fibrecat")
    gaia: GaiaSettings = GaiaSettings()
    hetdex: HetdexSettings = HetdexSettings()
    rv: RvSettings = RvSettings()
    candidates: CandidatesSettings = CandidatesSettings()
    uves: UvesSettings = UvesSettings()
    stars: StarsSettings = StarsSettings()
    work: WorkSettings = WorkSettings()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_file())


def _read_file() -> dict[str, Any]:
    path = Path(FILE_NAME)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"{path.absolute()}: is not TOML in UTF-8 ({error})") from None


def load_settings(**flags: Any) -> Settings:
    """`flags` are keys, or dictionaries for sections. None leaves a value as it is."""

    def given(values: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in values.items() if value is not None}
        return {k: given(v) if isinstance(v, dict) else v for k, v in kept.items()}

    for name in os.environ:  # pydantic passes over variables of an unknown section
        section, nested, _ = name.removeprefix(PREFIX).lower().partition("__")
        if name.startswith(PREFIX) and nested and section not in Settings.model_fields:
            raise UsageError(f"{name} is not a setting.")
    try:
        return Settings(**given(flags))
    except SettingsError as error:
        raise UsageError(f"Bad FIBRECAT_ variable: {error}") from None
    except ValidationError as error:
        faults = "; ".join(
            ".".join(map(str, fault["loc"]))
            + (" is not a setting" if fault["type"] == "extra_forbidden" else f": {fault['msg']}")
            for fault in error.errors()
        )
        raise UsageError(f"In {FILE_NAME}, FIBRECAT_ variables or options: {faults}") from None
