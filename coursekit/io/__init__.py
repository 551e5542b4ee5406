"""Read and write tables: CSV, Excel and the other formats that users bring."""
