<!-- Publishes the Pleiades rows through DaCHS, as a real TAP server for the tests. -->
<resource schema="pleiades">
  <meta name="title">Gaia DR3 around the Pleiades</meta>
  <table id="sources" onDisk="True" adql="True" primary="source_id">
    <column name="source_id" type="bigint" required="True"/>
    <column name="ra" type="double precision"/>
    <column name="dec" type="double precision"/>
    <column name="parallax" type="double precision"/>
    <column name="pmra" type="double precision"/>
    <column name="pmdec" type="double precision"/>
    <column name="phot_g_mean_mag"/>
    <column name="bp_rp"/>
  </table>
  <data id="import">
    <sources>sources.fits</sources>
    <fitsTableGrammar/>
    <make table="sources"/>
  </data>
</resource>
