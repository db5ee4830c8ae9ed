import pandas as pd

from fibrecat.demo.summary import write_summary
from fibrecat.demo.tour import STEPS


def test_demo_page_says_what_ran_and_what_it_found(tmp_path):
    values = {"rv": 0.0, "teff": 5000.0, "logg": 4.0, "alpha_fe": 0.2, "distance": 900.0}
    truth = pd.DataFrame({"source_id": [1, 2, 3], "feh": [-2.0, -1.5, 0.0], **values})
    errors = {f"{name}_err": 0.1 for name in (*values, "feh")}
    found = truth.assign(**errors, flags=0, is_candidate=[True, False, True], energy=[1, 1, None])
    tables = {
        "stars": found,
        "uves_parameters": found.assign(object=["a", "b", "c"]),
        "spectra": pd.DataFrame({"source_id": 1, "shot_id": [7, 7, 7, 8, None]}),
    }
    (tmp_path / "release").mkdir()
    for name, table in tables.items():
        table.to_csv(tmp_path / "release" / f"{name}.csv", index=False)
    write_summary(
        tmp_path, [], STEPS, truth, truth[["rv", "teff", "logg", "feh"]].assign(object="a")
    )
    page = (tmp_path / "index.html").read_text()
    assert "2 simulated HETDEX shots it extracted 4 spectra of 3 stars" in page
    assert "3 parameters and 2 an orbit" in page
    assert "chose 2 as metal-poor candidates, which include 1 of the 2" in page
    assert "<td>fibrecat work</td>" in page
    assert all(f'href="report/{name}.html"' in page for name in ("index", "browser"))
    assert any(step.endswith("--out report --home ../index.html") for step in STEPS)
