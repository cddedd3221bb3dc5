chain:
  - skill: report-generation
    output_key: report
  - skill: report-translation
    input_from: report
    language: Chinese
    output_key: translation
  - skill: message-send
    input_from: translation
    recipient: directors
