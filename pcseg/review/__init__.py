"""Looking at labelled scans."""
