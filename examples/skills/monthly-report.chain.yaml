description: Use when the user asks to make a month's spending report and also send it to the finance group.
chain:
  - skill: report_generation
    output_key: report_summary
  - skill: message_send
    input_from: report_summary
    recipient: finance_group
