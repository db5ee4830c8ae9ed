-- Pairs of files that describe an observation differently, of which one has just changed.
SELECT loser.path, winner.path, count(DISTINCT w.observation)
FROM wanted AS w JOIN store.spectra AS chosen USING (spectrum_id)
JOIN store.inputs AS winner ON winner.input_id = w.input_id
JOIN store.spectra AS o ON o.observation = w.observation AND o.description <> chosen.description
JOIN store.sightings AS g ON g.spectrum_id = o.spectrum_id
JOIN store.inputs AS loser ON loser.input_id = g.input_id
WHERE loser.is_current AND NOT loser.is_export AND loser.kind <> 'hetdex'
  AND (loser.input_id = ANY(%(ids)s::bigint[]) OR winner.input_id = ANY(%(ids)s::bigint[]))
GROUP BY 1, 2 ORDER BY 1, 2
