"""Each relation and column, described once. Database comments, exports and docs all read this."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Term:
    """What a column means. Astropy parses its unit, and its UCD is UCD1+."""

    description: str
    unit: str = ""
    ucd: str = "meta.note"

    @property
    def comment(self) -> str:
        return f"{self.description} [{self.unit or 'no unit'}]"


@dataclass(frozen=True)
class Relation:
    """`key` orders the rows. A release copies every relation that has one."""

    description: str
    key: tuple[str, ...] = ()


RELATIONS = {
    "stars": Relation("Gaia sources that have a spectrum, with visits combined", ("source_id",)),
    "star_spectra": Relation("The spectra that each star rests on", ("source_id", "spectrum_id")),
    "star_abundances": Relation(
        "Elements in each star, from all its visits", ("source_id", "element")
    ),
    "spectra": Relation("Current spectra", ("spectrum_id",)),
    "spectrum_data": Relation("The pixels of each spectrum"),
    "radial_velocities": Relation("Fits to low-resolution spectra", ("spectrum_id",)),
    "candidates": Relation("The t-SNE map and metal-poor candidates", ("spectrum_id",)),
    "uves_parameters": Relation("Fits to high-resolution spectra", ("spectrum_id",)),
    "abundances": Relation("Elements in high-resolution spectra", ("spectrum_id", "element")),
    "line_abundances": Relation(
        "The lines behind each abundance", ("spectrum_id", "element", "wavelength")
    ),
    "shots": Relation("HETDEX shots", ("shot_id",)),
    "footprints": Relation("The centre of each 51-arcsec IFU in each shot", ("shot_id", "ifu")),
    "matches": Relation("Gaia sources within 3 arcsec of a fibre", ("shot_id", "source_id")),
    "matched_fibres": Relation("The fibres of each match", ("shot_id", "source_id", "fibre_id")),
    "labels": Relation("Reference values from other surveys", ("label_id",)),
    "spectrum_labels": Relation("Each spectrum's label in each survey", ("spectrum_id", "survey")),
    "zero_points": Relation("Velocity corrections applied in stars", ("version", "instrument")),
    "survey_offsets": Relation(
        "Reference surveys' own velocity offsets", ("version", "instrument", "survey")
    ),
    "candidate_runs": Relation("Each making of a t-SNE map", ("run_id",)),
    "versions": Relation("Analysis versions", ("version",)),
    "inputs": Relation("Ingested files", ("input_id",)),
    "failures": Relation("Spectra that broke an analysis", ("version", "spectrum_id")),
    "flag_names": Relation("The bits of every flags column", ("value",)),
    "withdrawals": Relation("What was taken out of the catalogue, by whom, when and why"),
    "runs": Relation("Each command that may have written"),
    "all_radial_velocities": Relation("radial_velocities under every version"),
    "all_solutions": Relation("What `fibrecat.Catalogue.fit` draws each fit's model from"),
    "all_candidates": Relation("candidates under every version"),
    "all_uves_parameters": Relation("uves_parameters under every version"),
}

_ID, _REF, _NUMBER, _CODE = "meta.id", "meta.id.assoc", "meta.number", "meta.code"
_FLUX_RATIO = "phot.flux;arith.ratio"
_FLUX = "1e-17 erg/s/cm2/Angstrom for extractions, otherwise as in the file"

TERMS = {
    "spectrum_id": Term("Spectrum identifier", "", _ID),
    "source_id": Term("Gaia source identifier", "", _ID),
    "gaia_release": Term("Gaia release of source_id", "", "meta.version"),
    "shot_id": Term("HETDEX shot, YYYYMMDDNNN", "", "meta.id;obs"),
    "name": Term("File name, table row name, or SHOTID:SOURCE_ID", "", _ID),
    "object": Term("Name of the star", "", "meta.id;src"),
    "instrument": Term("Spectrograph", "", "meta.id;instr"),
    "ref_epoch": Term("Julian year of ra and dec", "yr", "time.epoch"),
    "ra": Term("Right ascension, ICRS", "deg", "pos.eq.ra;meta.main"),
    "dec": Term("Declination, ICRS", "deg", "pos.eq.dec;meta.main"),
    "ra_err": Term("Uncertainty of ra times cos(dec)", "mas", "stat.error;pos.eq.ra"),
    "dec_err": Term("Uncertainty of dec", "mas", "stat.error;pos.eq.dec"),
    "pmra": Term("Proper motion in RA times cos(dec)", "mas/yr", "pos.pm;pos.eq.ra"),
    "pmdec": Term("Proper motion in declination", "mas/yr", "pos.pm;pos.eq.dec"),
    "parallax": Term("Gaia parallax", "mas", "pos.parallax.trig"),
    "parallax_zero_point": Term(
        "Offset taken from parallax for distance", "mas", "pos.parallax.trig"
    ),
    "parallax_pmra_corr": Term("Correlation of parallax and pmra", "", "stat.correlation"),
    "parallax_pmdec_corr": Term("Correlation of parallax and pmdec", "", "stat.correlation"),
    "pmra_pmdec_corr": Term("Correlation of pmra and pmdec", "", "stat.correlation"),
    "nu_eff_used_in_astrometry": Term("Gaia effective wavenumber", "um**-1", "em.wavenumber"),
    "pseudocolour": Term("Gaia wavenumber fitted with the astrometry", "um**-1", "em.wavenumber"),
    "ruwe": Term("Gaia renormalised unit weight error", "", "stat.fit.goodness"),
    "phot_g_mean_mag": Term("Gaia G magnitude", "mag", "phot.mag;em.opt"),
    "bp_rp": Term("Gaia BP-RP colour", "mag", "phot.color"),
    "mjd": Term("Modified Julian date (UTC) of the observation", "d", "time.epoch;obs"),
    "snr": Term("Median signal-to-noise ratio per pixel", "", "stat.snr"),
    "coverage": Term("Median share of the star's light on good fibres", "", _FLUX_RATIO),
    "contamination": Term("Neighbours' light in the aperture over the star's", "", _FLUX_RATIO),
    "resolution": Term("low (for rv and candidates) or high (for uves)", "", _CODE),
    "resolving_power": Term("Resolving power; for VIRUS, at 4500 Angstrom", "", "spect.resolution"),
    "frame": Term("Frame of the wavelengths", "", "pos.frame"),
    "barycorr": Term("Correction from the frame to the barycentre", "km/s", "phys.veloc"),
    "flags": Term(
        "Bitmask of doubts (see flag_names); 0 means trust this row", "", "meta.code.qual"
    ),
    "input_id": Term("Input file (see inputs)", "", _REF),
    "second_input_id": Term("Input file of the other chip, if two were joined", "", _REF),
    "wavelength": Term("Wavelength in air, as observed", "Angstrom", "em.wl;obs.atmos"),
    "flux": Term(f"Flux, NaN if bad; {_FLUX}", "", "phot.flux.density"),
    "continuum": Term(
        "Boosted-median continuum, in the unit of flux", "", "phot.flux.density;spect.continuum"
    ),
    "rv": Term("Barycentric radial velocity", "km/s", "spect.dopplerVeloc.opt"),
    "shift": Term("Velocity measured in the file's own frame", "km/s", "spect.dopplerVeloc.opt"),
    "teff": Term("Effective temperature", "K", "phys.temperature.effective"),
    "logg": Term("Log of surface gravity in cm/s2", "dex", "phys.gravity"),
    "feh": Term("Iron abundance [Fe/H]", "dex", "phys.abund.Fe"),
    "feh_is_limit": Term("Whether feh is an upper limit", "", _CODE),
    "alpha_fe": Term("Abundance of the alpha elements [alpha/Fe]", "dex", "phys.abund"),
    "c_fe": Term("Carbon abundance [C/Fe]", "dex", "phys.abund"),
    "c_fe_is_limit": Term("Whether c_fe is an upper limit", "", _CODE),
    "spectral_class": Term("FGK, carbon, hot, white dwarf, M or extragalactic", "", "src.class"),
    "mg_fe": Term("Magnesium abundance [Mg/Fe]", "dex", "phys.abund"),
    "ca_fe": Term("Calcium abundance [Ca/Fe]", "dex", "phys.abund"),
    "feh_lte": Term("feh from the same Fe I lines in 1D LTE", "dex", "phys.abund.Fe"),
    "veiling": Term("Share of the light that is smooth and not the star's", "", _FLUX_RATIO),
    "element": Term("Chemical symbol, such as Mg", "", "phys.atmol.element"),
    "species": Term("Element and ionisation stage", "", "phys.atmol.ionStage"),
    "excitation": Term("Energy of the line's lower level", "eV", "phys.energy;phys.atmol.level"),
    "x_fe": Term("Abundance of the element [X/Fe]", "dex", "phys.abund"),
    "n_lines": Term("Number of lines measured", "", _NUMBER),
    "is_limit": Term("Whether x_fe is an upper limit", "", _CODE),
    "nlte": Term("Source of the non-LTE correction applied; NULL means LTE", "", "meta.ref"),
    "nlte_correction": Term("Non-LTE correction included in x_fe", "dex", "phys.abund"),
    "vmic": Term("Microturbulence", "km/s", "phys.veloc.microTurb"),
    "vsini": Term("Projected rotation speed", "km/s", "phys.veloc.rotat"),
    "vsini_is_limit": Term("Whether vsini is an upper limit", "", _CODE),
    "broadening": Term("FWHM of all broadening, instrument included", "km/s", "spect.line.width"),
    "teff_plx": Term("teff with log g from the parallax", "K", "phys.temperature.effective"),
    "logg_plx": Term("logg from the parallax and the spectrum", "dex", "phys.gravity"),
    "feh_plx": Term("feh with log g from the parallax", "dex", "phys.abund.Fe"),
    "solution": Term("Parameters of the model and continuum", "", "stat.fit.param"),
    "n_segments": Term("Number of segments fitted", "", _NUMBER),
    "chi2": Term("Chi-square per pixel, model error included", "", "stat.fit.chi2"),
    "in_paper_sample": Term("Whether 0.8 < BP-RP < 2.0, as in Hawkins et al. (2021)", "", _CODE),
    "version": Term("Analysis version (see versions)", "", "meta.version"),
    "x": Term("First t-SNE coordinate", "", "pos.cartesian.x"),
    "y": Term("Second t-SNE coordinate", "", "pos.cartesian.y"),
    "p_metal_poor": Term("Probability that [Fe/H] < -1", "", "stat.probability"),
    "is_candidate": Term("Whether the spectrum is a metal-poor candidate", "", _CODE),
    "neighbour_spectrum_id": Term("Nearest spectrum of another, labelled star", "", _REF),
    "neighbour_feh": Term("That neighbour's labelled [Fe/H]", "dex", "phys.abund.Fe"),
    "run_id": Term("Making of the map (see candidate_runs)", "", _ID),
    "rv_version": Term("Version of the velocities that the map used", "", "meta.version"),
    "n_labelled": Term("Number of mapped spectra with a labelled [Fe/H]", "", _NUMBER),
    "label_origin": Term("survey, or fitted if there were too few labels", "", _CODE),
    "metal_poor_share": Term(
        "Estimated share of stars with [Fe/H] < -1", "", "meta.number;arith.ratio"
    ),
    "n_spectra": Term("Number of spectra", "", _NUMBER),
    "n_rv": Term("Number of trusted velocities combined", "", _NUMBER),
    "rv_variable": Term("Whether the visits disagree at 99.9% confidence", "", _CODE),
    "parameter_origin": Term("Analysis that leads in teff, logg and feh: uves or rv", "", _CODE),
    "in_rv": Term("Whether the spectrum counts towards the star's rv", "", _CODE),
    "in_parameters": Term("Whether it counts towards teff, logg and feh", "", _CODE),
    "distance": Term("Distance from the Sun", "pc", "pos.distance"),
    "a_g": Term("Extinction in Gaia's G band", "mag", "phys.absorption"),
    "mass": Term("Mass, from isochrones", "solMass", "phys.mass"),
    "v_r": Term("Velocity away from the Galaxy's axis", "km/s", "phys.veloc"),
    "v_phi": Term("Velocity along the Galaxy's rotation", "km/s", "phys.veloc"),
    "v_z": Term("Velocity towards the north Galactic pole", "km/s", "phys.veloc"),
    "l_z": Term("Angular momentum; positive is prograde", "kpc.km/s", "phys.angMomentum"),
    "energy": Term("Orbital energy per mass; 0 at infinity", "km**2/s**2", "phys.energy"),
    "eccentricity": Term("Eccentricity of the Galactic orbit", "", "src.orbital.eccentricity"),
    "z_max": Term("Greatest height of the orbit above the plane", "kpc", "pos.distance"),
    "zero_point": Term("Velocity minus the reference surveys'", "km/s", "phys.veloc"),
    "error_floor": Term("Scatter beyond the quoted errors", "km/s", "stat.error;phys.veloc"),
    "n_reference": Term("Number of visits that have a reference velocity", "", _NUMBER),
    "n_fields": Term("Number of fields, a degree or more apart, that hold them", "", _NUMBER),
    "survey_offset": Term("The survey's velocities minus those in stars", "km/s", "phys.veloc"),
    "is_used": Term("Whether the survey counts towards the zero point", "", _CODE),
    "n_repeats": Term("Number of pairs of visits", "", _NUMBER),
    "position_angle": Term("Position angle of the focal plane", "deg", "pos.posAng"),
    "radius": Term("Distance of the farthest fibre from the centre", "arcsec", "phys.angSize"),
    "n_ifus": Term("Number of IFUs ingested", "", _NUMBER),
    "ifu": Term("IFU slot", "", "meta.id;instr"),
    "throughput": Term("Recorded response at 4540 Angstrom", "", "instr.sensitivity"),
    "recorded_seeing": Term("Seeing FWHM in the file", "arcsec", "instr.obsty.seeing"),
    "seeing": Term("Seeing FWHM used, at 4550 Angstrom", "arcsec", "instr.obsty.seeing"),
    "offset_east": Term("Fitted eastward offset of the stars", "arcsec", "pos.angDistance"),
    "offset_north": Term("Fitted northward offset of the stars", "arcsec", "pos.angDistance"),
    "data_release": Term("HETDEX data release", "", "meta.version"),
    "sky": Term("Sky subtraction: local or fullframe", "", _CODE),
    "corrections": Term("Known corrections that were applied"),
    "missing_corrections": Term("Known corrections that could not be applied"),
    "gaia_complete": Term("Whether the archive gave every source in the field", "", _CODE),
    "n_fibres": Term("Number of fibres (in cubes, spaxels) within 3 arcsec", "", _NUMBER),
    "separation": Term("Distance from the source to the fibre", "arcsec", "pos.angDistance"),
    "dropped": Term("Why the source has no spectrum"),
    "fibre_id": Term("HETDEX fibre identifier", "", _ID),
    "label_id": Term("Label identifier", "", _ID),
    "survey": Term("Survey that the label comes from", "", "meta.dataset"),
    "group": Term("Group of stars, such as a type or a cluster", "", "meta.code.class"),
    "analysis": Term("rv, candidates, uves or stars", "", _CODE),
    "is_current": Term("Whether this is what the catalogue shows", "", _CODE),
    "revision": Term("Declared revision of the algorithm", "", "meta.version"),
    "source_checksum": Term("Checksum of the code that first ran it", "", "meta.checksum"),
    "is_retired": Term("Whether work is no longer queued for it", "", _CODE),
    "settings": Term("Settings, as JSON"),
    "model_checksum": Term("SHA-256 of the stellar model", "", "meta.checksum"),
    "physics": Term("LTE, NLTE or 3D NLTE", "", _CODE),
    "code_version": Term("Version of fibrecat", "", "meta.version;meta.software"),
    "libraries": Term("Versions of libraries, as JSON"),
    "created_at": Term("Time of creation", "", "time.creation"),
    "kind": Term("Kind of input", "", _CODE),
    "path": Term("Name of the file; operators see its path", "", "meta.id;meta.file"),
    "checksum": Term(
        "SHA-256 of the file (tables: uncompressed; shots: the parts read)", "", "meta.checksum"
    ),
    "ingested_at": Term("Time of ingest", "", "time.processing"),
    "reason": Term("What went wrong"),
    "withdrawal_id": Term("Withdrawal identifier", "", _ID),
    "withdrawn_by": Term("Who withdrew it", "", "meta.id"),
    "withdrawn_at": Term("When it was withdrawn", "", "time.processing"),
    "reinstated_by": Term("Who reinstated it", "", "meta.id"),
    "reinstated_at": Term("When it was reinstated; NULL while it is out", "", "time.processing"),
    "command": Term("The command, such as ingest hetdex"),
    "host": Term("Machine that it ran on", "", "meta.id"),
    "run_by": Term("Who ran it", "", "meta.id"),
    "started_at": Term("When it started", "", "time.start"),
    "ended_at": Term("When it ended", "", "time.end"),
    "outcome": Term("running, done, incomplete, failed, stopped or killed", "", _CODE),
    "changes": Term("What it reported, a line for each message"),
    "value": Term("Value of the bit", "", _CODE),
    "meaning": Term("What the flag means"),
}

_IN_ONE_RELATION = {
    "stars.rv": "Weighted mean barycentric velocity of trusted visits, less zero points",
    "stars.snr": "Highest signal-to-noise ratio of the star's spectra",
    "stars.p_metal_poor": "Probability that [Fe/H] < -1, from all the visits",
    "stars.is_candidate": "Whether the star is a metal-poor candidate",
    "spectra.ra": "Right ascension, ICRS; for extractions, at the time of the shot",
    "spectra.dec": "Declination, ICRS; for extractions, at the time of the shot",
    "spectrum_data.coverage": "Share of the star's light on good fibres",
    "matches.separation": "Distance from the source to the nearest fibre",
    "labels.name": "Name of the spectrum that the label belongs to",
    "labels.snr": "Signal-to-noise ratio in the other survey",
    "line_abundances.wavelength": "Wavelength of the line in air, at rest",
    "withdrawals.reason": "Why it was withdrawn",
    "runs.run_id": "Run identifier",
    "flag_names.name": "Name of the flag",
}


def define(column: str, relation: str = "") -> Term:
    """Raises KeyError for a column that the glossary does not know."""
    if column in TERMS:
        found = TERMS[column]
        special = _IN_ONE_RELATION.get(f"{relation}.{column}")
        return replace(found, description=special) if special else found
    measured = column.removesuffix("_err").removesuffix("_stat")
    kind = "Statistical part of the uncertainty" if "_stat_" in column else "Uncertainty"
    term = TERMS[measured]
    return Term(f"{kind} of {measured}", term.unit, f"stat.error;{term.ucd}")
