from tests.surveys import write_random_table


def test_runs_follow_growth_and_requests_and_probabilities_follow_labels(catalogue):
    def work(*options):
        catalogue.run("work", "rv", "candidates", *options)
        return catalogue.count("vac.candidate_runs"), catalogue.count("vac.candidates")

    def add(count, seed):
        truth = write_random_table(catalogue.folder / f"{seed}.fits", count, seed)
        catalogue.run("ingest", "spectra", f"{seed}.fits")
        return truth

    truth, where = add(30, 1), "SELECT name, x, y FROM vac.candidates ORDER BY spectrum_id"
    assert work() == work() == (1, 30)
    assert catalogue.value("SELECT label_origin FROM vac.candidate_runs") == "fitted"
    found = catalogue.table("TABLE vac.candidates").merge(truth, on="name")
    clear = found.query("abs(feh + 1) > 0.25")
    assert (clear.is_candidate == (clear.feh < -1)).all()
    first = catalogue.table(where)
    assert work("--remap") == (2, 30)
    add(2, 2)
    assert work() == (2, 32)
    assert catalogue.table(where)[:30].equals(first)
    add(2, 3)
    assert work() == (3, 34)
    truth.to_csv(catalogue.folder / "labels.csv", index=False)
    catalogue.run("ingest", "labels", "labels.csv", "--survey", "truth")
    assert work() == (3, 34)
    assert catalogue.count("vac.candidate_runs WHERE run_id = 3 AND label_origin = 'survey'") == 1
    assert catalogue.count("vac.candidates WHERE neighbour_spectrum_id <> spectrum_id") == 34
