"""`finepdfs estimate`, which samples sources without a corpus."""
