-- Puts joined spectra into `wanted`, in place of their parts and of any copy of the whole.
WITH joined AS MATERIALIZED (
    SELECT j.whole, first.input_id, j.second_input_id, j.name, first.exposure, first.given_id,
           first.given_release, NULL::text AS unfit, s.observation
    FROM unnest(%(wholes)s::bigint[], %(firsts)s::bigint[], %(seconds)s::integer[], %(names)s::text[])
         AS j (whole, first_part, second_input_id, name)
    JOIN wanted AS first ON first.spectrum_id = j.first_part
    JOIN store.spectra AS s ON s.spectrum_id = j.whole
), replaced AS (
    DELETE FROM wanted
    WHERE spectrum_id = ANY(%(parts)s::bigint[]) OR observation IN (SELECT observation FROM joined)
), widened AS (
    INSERT INTO scope
    SELECT spectrum_id FROM store.spectra JOIN joined USING (observation) EXCEPT TABLE scope
)
INSERT INTO wanted TABLE joined
