chain:
  - parallel:
      - {skill: report-generation, region: north, output_key: north}
      - {skill: report-generation, region: south, output_key: south}
      - {skill: report-generation, region: west, output_key: west}
    limit: 2
    output_key: regions
