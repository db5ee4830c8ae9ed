import pytest


def test_environment_overrides_the_file(catalogue):
    (catalogue.folder / "fibrecat.toml").write_text("[candidates]\nseed = 3\nperplexity = 9\n")
    catalogue.run("work", "candidates", candidates__seed=4)
    chosen = catalogue.value("SELECT settings FROM vac.versions")
    assert (chosen["seed"], chosen["perplexity"]) == (4, 9)


@pytest.mark.parametrize(
    ("file", "variables", "message"),
    [
        ("", {"rv__methd": "ccf"}, "rv.methd is not a setting"),
        ("", {"vr__method": "ccf"}, "FIBRECAT_VR__METHOD is not a setting"),
        ("[candidates]\nsede = 3", {}, "candidates.sede is not a setting"),
        ("[candidates]\nthreshold = 65", {}, "candidates.threshold"),
        ("[rv]\nmethod = ccf", {}, "fibrecat.toml: is not TOML"),
    ],
)
def test_wrong_setting_is_named(catalogue, file, variables, message):
    (catalogue.folder / "fibrecat.toml").write_text(file)
    assert message in catalogue.run("status", status=2, **variables).err
