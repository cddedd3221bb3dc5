chain:
  - skill: report-generation
    output_key: report
  - skill: budget-check
    input_from: [params, report]
    output_key: check
  - if: check.excess > 0
    then:
      - skill: message-send
        input_from: check
        recipient: directors
        output_key: alert
