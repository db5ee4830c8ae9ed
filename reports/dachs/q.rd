<?xml version="1.0" encoding="UTF-8"?>
<!-- A fibrecat release for DaCHS. Put this folder in /var/gavo/inputs, and run `dachs import FOLDER/q`. -->
<resource schema="{{ schema }}" resdir=".">
  <meta name="title">{{ release.title | plain }}</meta>
  <meta name="description">{{ (release.abstract or release.title) | plain }}</meta>
  <meta name="creationDate">{{ release.created_at.strftime("%Y-%m-%dT%H:%M:%SZ") }}</meta>
  {% if release.authors %}
  <meta name="creator.name">{{ release.authors | plain }}</meta>
  {% endif %}
  <meta name="rights">{{ credits.text | plain }}</meta>
  <meta name="type">Catalog</meta>
  <meta name="subject">surveys</meta>
  <meta name="subject">spectroscopy</meta>

  <!-- To offer these at /tap/examples, FEED this stream into tapexamples in userconfig.rd. -->
  <STREAM id="examples">
    {% for example in examples %}
    <meta name="_example" title="{{ schema }}: {{ example.title }}">
      Uses {% for name in example.tables %}:taptable:`{{ name }}`{{ "." if loop.last else ", " }}{% endfor +%}

      .. tapquery::

        {{ example.query | indent(8) }}
    </meta>
    {% endfor %}
  </STREAM>

  <procDef id="mend_row" type="apply">
    <code>
      restored = {}
      for name, value in list(vars.items()):
        # One character beyond 16 bits would garble every later row of a binary VOTable.
        if isinstance(value, str) and not value.isascii():
          vars[name] = value = "".join(ascii(c)[1:-1] if ord(c) > 0xFFFF else c for c in value)
        # The reader puts an underscore after any name that ADQL or Python reserves.
        if str(name).endswith("_"):
          restored[name[:-1]] = value
      vars.update(restored)
    </code>
  </procDef>
  {% for served in tables %}
  {% set table = served.table %}

  <table id="{{ table.name }}" onDisk="True" adql="True" primary="{{ served.key | join(',') }}" nrows="{{ table.rows }}">
    <meta name="description">{{ table.description }}</meta>
    {% if "ra" in table.schema.names and "dec" in table.schema.names %}
    <mixin>//scs#q3cindex</mixin>
    {% endif %}
    {% if "EPOCH_YR" in table.keywords %}
    <stc>Position ICRS Epoch J{{ table.keywords.EPOCH_YR }} "ra" "dec" Velocity "pmra" "pmdec"</stc>
    {% endif %}
    {% for column in served.columns if column.is_indexed %}
    <index columns="{{ column.name }}"/>
    {% endfor %}
    {% for column in served.columns %}
    <column name="{{ column.name }}" type="{{ column.type }}" unit="{{ column.unit }}" ucd="{{ column.ucd }}" verbLevel="1"
      description="{{ column.description }}">{% if column.null %}<values nullLiteral="{{ column.null }}"/>{% endif %}</column>
    {% endfor %}
  </table>
  <data id="import_{{ table.name }}">
    <sources>{{ table.name }}.vot</sources>
    <voTableGrammar/>
    <make table="{{ table.name }}">
      <rowmaker idmaps="*"><apply procDef="mend_row"/></rowmaker>
    </make>
  </data>
  {% endfor %}

  <service id="cone" allowed="scs.xml,form">
    <meta name="shortName">{{ schema[:11] }} cone</meta>
    <meta name="testQuery.ra">{{ star.ra if star else 0 }}</meta>
    <meta name="testQuery.dec">{{ star.dec if star else 0 }}</meta>
    <meta name="testQuery.sr">0.001</meta>
    <publish render="scs.xml" sets="ivo_managed"/>
    <publish render="form" sets="ivo_managed,local"/>
    <scsCore queriedTable="stars">
      <FEED source="//scs#coreDescs"/>
    </scsCore>
  </service>
</resource>
