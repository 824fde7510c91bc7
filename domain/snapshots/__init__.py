"""The rules that keep a job's copy of the code from silently behaving unlike the study folder."""
