"""Stars as the `stars` analysis gets them, without a database."""

from dataclasses import fields

from fibrecat.db.stars import Star, Visit


def star_of(gaia, spectra, results):
    """Its velocity is that of the first unflagged visit."""
    visits = []
    for i, (spectrum, result) in enumerate(zip(spectra, results, strict=True)):
        values = {field.name: getattr(result, field.name, None) for field in fields(Visit)}
        values |= {"spectrum_id": i, "instrument": spectrum.instrument, "snr": spectrum.snr}
        values |= {"is_high": spectrum.resolution == "high", "barycorr": spectrum.barycorr}
        values |= {"zero_point": 0.0, "zero_point_err": 0.0, "spectrum": spectrum}
        visits.append(Visit(**values))
    good = [(visit.rv, visit.rv_err) for visit in visits if visit.flags == 0]
    snr = max(visit.snr for visit in visits)
    return Star(gaia, visits, snr, len(good), *(good[0] if good else (None, None)), None)
