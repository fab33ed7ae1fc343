"""`prep publish`: copies a built dataset to a bucket, another folder or the Hub."""
