<!--
  A page as text, with the marks that outline.py reads:
    7F ROLE ANCHOR 7F   a passage begins; ROLE is a digit of outline.Role
    80                  a line ends
    81 ... 82           a link
-->
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
  <output method="text" encoding="utf-8"/>

  <template match="head | title | datalist | rt"/>
  <template match="template"><if test="@shadowrootmode"><apply-templates/></if></template>
  <template match="a">&#x81;<apply-templates/>&#x82;</template>
  <template match="td | th | label | img"><text> </text><apply-templates/><text> </text></template>
  <template match="address | article | aside | blockquote | br | button | caption | center | dd | details | div
      | dl | fieldset | figcaption | figure | footer | form | header | hr | legend | li | main | nav | ol | option
      | p | pre | section | summary | table | text | textarea | ul">&#x80;<apply-templates/>&#x80;</template>

  <template match="h1 | h2 | h3 | h4 | h5 | h6">
    <text>&#x7f;</text>
    <choose><when test="self::h1 | self::h2">3</when><otherwise>4</otherwise></choose>
    <variable name="own" select="descendant-or-self::*/@id | descendant::a/@name"/>
    <value-of select="$own"/>
    <if test="not($own)"><value-of select="ancestor::*[@id][1]/@id"/></if>
    <text>&#x7f;</text><apply-templates/><text>&#x7f;0&#x7f;</text>
  </template>

  <!-- A term that is a link, and cannot be linked to, is a line in a table of contents. -->
  <template match="dt">
    <choose>
      <when test="@id or not(descendant::a[text()])">
        <text>&#x7f;5</text><value-of select="descendant-or-self::*/@id"/>
        <text>&#x7f;</text><apply-templates/><text>&#x7f;0&#x7f;</text>
      </when>
      <otherwise>&#x80;<apply-templates/>&#x80;</otherwise>
    </choose>
  </template>

  <template match="tr">&#x7f;6<value-of select="@id"/>&#x7f;<apply-templates select="*[1]"/>&#x7f;0&#x7f;<apply-templates select="text() | *[position() > 1]"/>&#x80;</template>
</stylesheet>
