"""Reading and filtering what users give: corpus, prompts, eval and replay."""
